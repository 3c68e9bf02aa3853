//! Captures as tools write them.

mod build;
mod damage;
mod formats;
mod wireshark;

use lomos_capture::{Error, Packet, Reader, Record, Writer};

fn packets(capture: &[u8]) -> Result<Vec<Packet<'static>>, Error> {
    let mut reader = Reader::new(capture)?;
    let mut packets = Vec::new();
    while let Some(record) = reader.next_record()? {
        if let Record::Packet(packet) = record {
            packets.push(packet.detach());
        }
    }
    Ok(packets)
}

fn frames(capture: &[u8]) -> Vec<(u64, Vec<u8>)> {
    packets(capture)
        .unwrap()
        .iter()
        .map(|packet| (packet.time(), packet.frame().to_vec()))
        .collect()
}

/// The capture with `change` applied to every whole frame.
fn rewrite(capture: &[u8], change: impl Fn(&[u8]) -> Vec<u8>) -> Result<Vec<u8>, Error> {
    let mut reader = Reader::new(capture)?;
    let mut writer = Writer::new(Vec::new());
    while let Some(record) = reader.next_record()? {
        match &record {
            Record::Packet(packet) if !packet.is_snapped() => {
                writer.replace(packet, &change(packet.frame()))?;
            }
            _ => writer.copy(&record)?,
        }
    }
    Ok(writer.finish()?)
}

fn grow(frame: &[u8]) -> Vec<u8> {
    [frame, &[0xee; 701]].concat()
}

fn shrink(frame: &[u8]) -> Vec<u8> {
    frame[..frame.len() - 701].to_vec()
}
