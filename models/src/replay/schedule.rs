//! Orders in which steps may begin and end.

use crate::Step;

/// Of the step at this position.
#[derive(Clone, Copy)]
pub(super) enum Event {
    Begin(u32),
    End(u32),
}

pub(super) fn by_wave(steps: &[Step]) -> Vec<Event> {
    let (mut events, mut first) = (Vec::with_capacity(2 * steps.len()), 0);
    for wave in steps.chunk_by(|a, b| a.wave == b.wave) {
        let positions = first..first + wave.len() as u32;
        first = positions.end;
        events.extend(positions.clone().map(Event::Begin).chain(positions.map(Event::End)));
    }
    events
}

/// For each step, those that wait for it.
pub(super) struct Followers {
    /// Where each step's followers begin in `all`.
    offsets: Vec<usize>,
    all: Vec<u32>,
}

impl Followers {
    pub fn new(steps: &[Step]) -> Self {
        let mut offsets = vec![0; steps.len() + 1];
        steps.iter().flat_map(|step| &step.after).for_each(|&before| offsets[before as usize] += 1);
        (1..offsets.len()).for_each(|position| offsets[position] += offsets[position - 1]);
        let mut all = vec![0; offsets[steps.len()]];
        for (position, step) in (0..).zip(steps) {
            for &before in &step.after {
                offsets[before as usize] -= 1;
                all[offsets[before as usize]] = position;
            }
        }
        Self { offsets, all }
    }

    /// Each step begins as soon as it may. The last to begin is the first to end, but slow ones wait for all others.
    pub fn by_graph(&self, steps: &[Step], is_slow: impl Fn(&Step) -> bool) -> Vec<Event> {
        let mut waiting: Vec<_> = steps.iter().map(|step| step.after.len()).collect();
        let mut free: Vec<_> = (0..steps.len() as u32).filter(|&step| waiting[step as usize] == 0).collect();
        let (mut events, mut quick, mut slow) = (Vec::with_capacity(2 * steps.len()), Vec::new(), Vec::new());
        loop {
            for step in free.drain(..) {
                events.push(Event::Begin(step));
                let running = if is_slow(&steps[step as usize]) { &mut slow } else { &mut quick };
                running.push(step);
            }
            let Some(done) = quick.pop().or_else(|| slow.pop()) else { return events };
            events.push(Event::End(done));
            for &follower in &self.all[self.offsets[done as usize]..self.offsets[done as usize + 1]] {
                waiting[follower as usize] -= 1;
                free.extend((waiting[follower as usize] == 0).then_some(follower));
            }
        }
    }
}
