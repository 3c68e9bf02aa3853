//! A port of the bridge: one interface, with a socket for each of its queues.

use std::os::fd::{AsFd, BorrowedFd};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{io, thread};

use lomos_stream::Class;

use crate::socket::attach_filter;
use crate::{Interface, Loss, Losses, Ptp, Queue, Ring, Socket};

/// What all threads share of a port.
#[derive(Debug)]
pub struct Port {
    interface: Interface,
    /// In the order of [`Queue::ALL`].
    sockets: Vec<Socket>,
    had_link: AtomicBool,
    pub(crate) losses: Losses,
}

impl Port {
    /// Makes the sockets, and returns their rings in the order of [`Queue::ALL`].
    pub(crate) fn open(name: &str, ptp: Ptp, trips: usize) -> io::Result<(Self, Vec<Ring>)> {
        let interface = Interface::find(name)?;
        // Making a ring is mostly waiting for the kernel, and no traffic passes until all are made.
        let opened = thread::scope(|scope| {
            let threads = Queue::ALL.map(|queue| scope.spawn(move || open(queue, ptp, trips)));
            threads.map(|thread| thread.join().expect("opening a socket does not panic"))
        });
        let (sockets, rings) = opened.into_iter().collect::<io::Result<_>>()?;
        let had_link = AtomicBool::new(true);
        Ok((Self { interface, sockets, had_link, losses: Losses::default() }, rings))
    }

    /// The interface.
    pub fn interface(&self) -> &Interface {
        &self.interface
    }

    /// Binds to the interface of this name in promiscuous mode, if it is a new one. Returns whether
    /// it was.
    pub fn follow(&self) -> io::Result<bool> {
        let index = self.interface.index()?;
        // The sockets are asked, because an interface can leave and return with the same index.
        if self.sockets.iter().all(|socket| socket.bound_index().is_ok_and(|bound| bound == index))
        {
            return Ok(false);
        }
        self.sockets[0].make_promiscuous(index)?;
        self.sockets.iter().try_for_each(|socket| socket.bind(index))?;
        Ok(true)
    }

    /// Asks the interface whether it has a link, and keeps the answer for [`had_link`](Self::had_link).
    pub fn look_for_link(&self) -> bool {
        let has_link = self.interface.has_link();
        self.had_link.store(has_link, Relaxed);
        has_link
    }

    /// Whether it had a link at the last look. This never waits.
    pub fn had_link(&self) -> bool {
        self.had_link.load(Relaxed)
    }

    /// What to poll for the frames of a queue.
    pub fn fd(&self, queue: Queue) -> BorrowedFd<'_> {
        self.socket(queue).as_fd()
    }

    /// Call this after a wait that has found an error.
    pub fn clear_errors(&self) {
        self.sockets.iter().for_each(Socket::clear_error);
    }

    /// What it has lost. The kernel's drops are as of the last [`count_drops`](Self::count_drops).
    pub fn losses(&self) -> &Losses {
        &self.losses
    }

    /// Adds what the kernel has dropped since the last call to the losses.
    pub fn count_drops(&self) {
        for queue in Queue::ALL {
            self.losses.add(Loss::KernelDrop, queue, self.socket(queue).take_drops());
        }
    }

    pub(crate) fn socket(&self, queue: Queue) -> &Socket {
        &self.sockets[queue.index()]
    }
}

fn open(queue: Queue, ptp: Ptp, trips: usize) -> io::Result<(Socket, Ring)> {
    let slots = match queue {
        // With a quarter kept free, 100 ms of eight SV streams.
        Queue::Of(Class::Sample) => 5120,
        Queue::Of(Class::Trip) => trips,
        Queue::Unsorted => 2048,
        Queue::Of(Class::Bulk) => 1024,
    };
    let (socket, ring) = Socket::open(slots)?;
    attach_filter(&socket.0, queue.program(ptp))?;
    if let Queue::Of(class) = queue {
        // These priorities choose the three bands of `pfifo_fast`. In the kernel a frame has no age
        // limit, and in the card nothing overtakes it, so each class has only some 30 there at once.
        socket.set_sending([6, 0, 2][class as usize], 32 << 10)?;
    }
    Ok((socket, ring))
}
