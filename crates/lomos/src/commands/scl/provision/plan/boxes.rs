//! The places and bridges of a station, and the names that a site file calls them by.

use std::collections::HashMap;

use anyhow::Result;
use lomos_config::Ports;
use lomos_config::site::{Name, Rules};
use lomos_scl::Substation;

use super::{Bridge, Given, Lan, Place, Plan};
use crate::commands::scl::folder::Stems;

/// What a name stands for.
pub(super) struct Named {
    pub places: Vec<usize>,
    /// `None` for both.
    pub lan: Option<Lan>,
    pub narrowness: Narrowness,
}

/// Of two statements about a box, that with the narrower name wins, and then the later.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Narrowness {
    is_one_lan: bool,
    is_stem: bool,
}

/// A `[[box]]` entry that names a place.
struct Mention<'a> {
    lan: Option<Lan>,
    narrowness: Narrowness,
    name: &'a Name,
    rules: &'a Rules,
}

impl<'a> Plan<'a> {
    /// Gives the place of each IED's and access point's name.
    pub(super) fn add_boxes(
        &mut self,
        substation: &'a Substation,
        station: &Given<'a, '_>,
    ) -> Result<HashMap<(&'a str, &'a str), usize>> {
        let mut stems = Stems::default();
        let mut by_name = HashMap::new();
        for ied in &substation.ieds {
            for point in &ied.access_points {
                let index = self.places.len();
                if *by_name.entry((&*ied.name, &*point.name)).or_insert(index) == index {
                    let is_alone = ied.access_points.len() == 1;
                    let stem = stems.of(&[&ied.name, &point.name])?;
                    let point = Some(point);
                    self.add_place(Place {
                        ied: &ied.name,
                        point,
                        is_alone,
                        stem,
                        ..Place::default()
                    });
                }
            }
        }
        let entries = &station.site.boxes;
        for name in entries.iter().filter(|entry| entry.is_extra).flat_map(|entry| &entry.names) {
            if self.look_up(&name.text).is_some() {
                let message = format!("there is already a box {}; leave out `extra`", name.text);
                self.refuse(name.line, message);
                continue;
            }
            match stems.of(&Vec::from_iter(name.text.split('-'))) {
                Ok(stem) => self.add_place(Place { ied: &name.text, stem, ..Place::default() }),
                Err(error) => self.refuse(name.line, error.to_string()),
            }
        }
        let mut mentions: Vec<Vec<_>> = self.places.iter().map(|_| Vec::new()).collect();
        for (name, rules) in
            entries.iter().flat_map(|it| it.names.iter().zip(std::iter::repeat(&it.rules)))
        {
            let Some(Named { places, lan, narrowness }) = self.find(name) else { continue };
            for place in places {
                mentions[place].push(Mention { lan, narrowness, name, rules });
            }
        }
        for (place, mentions) in mentions.into_iter().enumerate() {
            self.add_bridges(place, mentions, &station.rules);
        }
        Ok(by_name)
    }

    /// What a name stands for. That it stands for nothing is an error.
    pub(super) fn find(&mut self, name: &Name) -> Option<Named> {
        let named = self.look_up(&name.text);
        if named.is_none() {
            let example = self.places.first().map_or("P1-AP1", |place| &place.stem);
            let message = format!(
                "no box is named {}; write an IED's name, or a folder's such as {example}. A device \
                 that the SCL file lacks needs a [[box]] with extra = true",
                name.text
            );
            self.refuse(name.line, message);
        }
        named
    }

    fn look_up(&self, name: &str) -> Option<Named> {
        let whole = |name: &str, lan: Option<Lan>| {
            let of_stem = self.by_stem.get(name).map(|&place| vec![place]);
            let narrowness = Narrowness { is_one_lan: lan.is_some(), is_stem: of_stem.is_some() };
            let places = of_stem.or_else(|| self.by_ied.get(name).cloned())?;
            Some(Named { places, lan, narrowness })
        };
        let name = name.to_lowercase();
        whole(&name, None)
            .or_else(|| whole(name.strip_suffix("-a")?, Some(Lan::A)))
            .or_else(|| whole(name.strip_suffix("-b")?, Some(Lan::B)))
    }

    fn add_place(&mut self, place: Place<'a>) {
        self.by_stem.insert(place.stem.to_lowercase(), self.places.len());
        self.by_ied.entry(place.ied.to_lowercase()).or_default().push(self.places.len());
        self.places.push(place);
    }

    fn add_bridges(&mut self, place: usize, mut mentions: Vec<Mention<'_>>, station: &Rules) {
        mentions.sort_by_key(|mention| mention.narrowness);
        let rules_on = |lan| {
            let mut rules = station.clone();
            let apt = mentions.iter().filter(|mention| mention.lan.is_none() || mention.lan == lan);
            apt.for_each(|mention| rules.overlay(mention.rules));
            rules
        };
        let point = self.places[place].point;
        let stem = self.places[place].stem.clone();
        let is_prp = rules_on(None).prp.unwrap_or(point.is_some_and(|point| point.is_prp));
        for Mention { name, rules, .. } in mentions.iter().filter(|mention| mention.lan.is_some()) {
            if !is_prp {
                self.refuse(name.line, format!("{stem} is on one LAN; set prp = true for it"));
            } else if rules.prp.is_some() || rules.construction.is_some() {
                let message = format!("`prp` and `construction` hold for both LANs; name {stem}");
                self.refuse(name.line, message);
            }
        }
        let stated = point.and_then(|it| it.link_mbit).filter(|mbit| (1.0..=1e5).contains(mbit));
        let usual = stated.map_or(Ports::new("", "").speed, |mbit| (mbit * 1e6) as u64);
        let first = self.bridges.len();
        let lans: &[_] = if is_prp { &[Some(Lan::A), Some(Lan::B)] } else { &[None] };
        for &lan in lans {
            let rules = rules_on(lan);
            self.bridges.push(Bridge {
                place,
                lan,
                // LAN A keeps the plain name, so that a box keeps its folder when PRP is turned on.
                stem: if lan == Some(Lan::B) { format!("{stem}-B") } else { stem.clone() },
                speed: rules.speed.unwrap_or(usual),
                rules,
                details: HashMap::new(),
            });
        }
        self.places[place].bridges = first..self.bridges.len();
        let second = format!("{stem}-b").to_lowercase();
        if let Some(&other) = self.by_stem.get(&second).filter(|_| is_prp) {
            let other = self.places[other].ied;
            self.refuse(
                1,
                format!("{other} has the name of the box of {stem} on LAN B; rename it"),
            );
        }
    }
}
