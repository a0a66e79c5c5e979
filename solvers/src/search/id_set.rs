//! A set of small indices with constant-time insertion, removal and random choice.

use fastrand::Rng;

const ABSENT: u32 = u32::MAX;

#[derive(Clone)]
pub struct IdSet<Id> {
    members: Vec<Id>,
    positions: Vec<u32>,
}

impl<Id: Copy + Into<usize>> IdSet<Id> {
    pub fn new(universe: usize) -> Self {
        Self { members: Vec::new(), positions: vec![ABSENT; universe] }
    }

    pub fn contains(&self, id: Id) -> bool {
        self.positions[id.into()] != ABSENT
    }

    #[inline]
    pub fn set(&mut self, id: Id, member: bool) {
        let position = self.positions[id.into()];
        if member && position == ABSENT {
            self.positions[id.into()] = self.members.len() as u32;
            self.members.push(id);
        } else if !member && position != ABSENT {
            self.members.swap_remove(position as usize);
            if let Some(&moved) = self.members.get(position as usize) {
                self.positions[moved.into()] = position;
            }
            self.positions[id.into()] = ABSENT;
        }
    }

    pub fn clear(&mut self) {
        while self.pop().is_some() {}
    }

    pub fn pop(&mut self) -> Option<Id> {
        let id = self.members.pop()?;
        self.positions[id.into()] = ABSENT;
        Some(id)
    }
}

impl<Id> std::ops::Deref for IdSet<Id> {
    type Target = [Id];

    fn deref(&self) -> &[Id] {
        &self.members
    }
}

pub fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> Option<T> {
    (!items.is_empty()).then(|| items[rng.usize(..items.len())])
}

/// Up to `count` of `items`, each once, from a random start and far enough apart that no one pool fills the sample.
pub fn scatter<'i, T: Copy>(rng: &mut Rng, items: &'i [T], count: usize) -> impl Iterator<Item = T> + use<'i, T> {
    const PRIME_STRIDES: [usize; 4] = [1_000_003, 15_485_863, 32_452_843, 49_979_687];
    let length = items.len().max(1);
    let (mut next, stride) = (rng.usize(..length), PRIME_STRIDES[rng.usize(..4)] % length);
    (0..count.min(items.len())).map(move |_| {
        next += stride;
        next -= if next >= length { length } else { 0 };
        items[next]
    })
}
