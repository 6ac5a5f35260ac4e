//! Places in a stream at which memory was freed, and which of them another stream is known to follow.

use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;

use super::{Mark, Stream};
use crate::Result;

/// How many other streams a stream remembers having waited for. Forgetting one only delays reuse.
const REMEMBERED: usize = 16;

/// A stream's id, and a number of its commands.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Position {
    pub(crate) stream: u64,
    pub(crate) count: u64,
}

/// An exact place in a stream, which does not keep the stream alive.
#[derive(Clone)]
pub(crate) struct Ticket {
    pub(crate) position: Position,
    /// `None` if the stream was idle.
    mark: Option<Arc<Mark>>,
}

impl Ticket {
    /// Whether the work before it has retired. During a fault it has not.
    pub(crate) fn is_reached(&self) -> bool {
        self.mark.as_ref().is_none_or(|mark| mark.reached().unwrap_or_else(|_| mark.has_lapsed()))
    }

    /// Waits for it, unless it is parked, and so may be waiting for the caller.
    pub(crate) fn wait_if_issued(&self) -> Result<()> {
        match &self.mark {
            Some(mark) if !mark.has_lapsed() && mark.is_issued()? => mark.wait(),
            _ => Ok(()),
        }
    }
}

/// What a stream remembers for tickets.
#[derive(Default)]
pub(super) struct Trail {
    last: Option<Ticket>,
    /// Whether it has been made to wait since its last ticket. Not every wait counts as a command.
    has_waited: bool,
    /// The furthest that it has waited for in other streams, the latest wait last.
    followed: Vec<Position>,
}

impl Trail {
    pub(super) fn note_wait(&mut self, mut target: Position) {
        self.has_waited = true;
        if let Some(index) = self.followed.iter().position(|old| old.stream == target.stream) {
            target.count = target.count.max(self.followed.remove(index).count);
        } else if self.followed.len() == REMEMBERED {
            self.followed.remove(0);
        }
        self.followed.push(target);
    }
}

impl Stream {
    pub(super) fn position(&self) -> Position {
        Position { stream: self.0.id, count: self.0.submitted.load(Acquire) }
    }

    /// The place after all that its next command would follow. That takes a marker only if there is
    /// new work.
    pub(crate) fn ticket(&self) -> Result<Ticket> {
        self.device().check()?;
        let mut turn = self.take_turn()?;
        let (mut position, trail) = (self.position(), &turn.lane.trail);
        if !trail.has_waited {
            if self.0.retired.load(Acquire) >= position.count {
                return Ok(Ticket { position, mark: None });
            }
            if let Some(last) = trail.last.as_ref().filter(|it| it.position.count == position.count)
            {
                return Ok(last.clone());
            }
        }
        // The last ticket's marker is used again if no memory waits for it any more.
        let mut mark = turn.lane.trail.last.take().and_then(|last| last.mark);
        turn.record(&mut mark, false)?;
        position.count += 1;
        let ticket = Ticket { position, mark };
        turn.lane.trail.last = Some(ticket.clone());
        turn.lane.trail.has_waited = false;
        turn.count();
        Ok(ticket)
    }

    /// Makes its later work wait for `ticket`.
    pub(crate) fn follow_ticket(&self, ticket: &Ticket) -> Result<()> {
        match &ticket.mark {
            Some(mark) if ticket.position.stream != self.0.id && !ticket.is_reached() => {
                self.follow(mark.clone())
            }
            _ => Ok(()),
        }
    }

    /// Places in other streams that its next command follows.
    pub(crate) fn followed(&self) -> Vec<Position> {
        self.0.lane.lock().trail.followed.clone()
    }
}
