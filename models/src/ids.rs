//! Indices that say what they index.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Index, IndexMut};

/// Defines index types for a [`Table`].
#[macro_export]
macro_rules! ids {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u32);

        impl $name {
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl From<usize> for $name {
            #[inline]
            fn from(index: usize) -> Self {
                Self(index as u32)
            }
        }

        impl From<$name> for usize {
            #[inline]
            fn from(id: $name) -> usize {
                id.index()
            }
        }
    )*};
}

ids!(ResourceId, PoolId, MachineId, LabelId, RoleId, RuleId, ObjectId, BlockId, OpenId, ConstraintId);

/// One instance of a role.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Replica {
    pub role: RoleId,
    /// From 0; users count from 1.
    pub index: u32,
}

/// Anything that has config of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Instance {
    Machine(MachineId),
    Replica(Replica),
    /// With its index, from 0.
    Object(ObjectId, u32),
}

/// A vector that only its own kind of id can index.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Table<Id, T>(Vec<T>, PhantomData<Id>);

impl<Id: From<usize>, T> Table<Id, T> {
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = Id> + ExactSizeIterator + Clone + use<Id, T> {
        (0..self.0.len()).map(Id::from)
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (Id, &T)> + ExactSizeIterator + Clone {
        self.ids().zip(&self.0)
    }

    pub fn add(&mut self, item: T) -> Id {
        self.0.push(item);
        Id::from(self.0.len() - 1)
    }
}

impl<Id, T> Default for Table<Id, T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<Id, T> From<Vec<T>> for Table<Id, T> {
    fn from(items: Vec<T>) -> Self {
        Self(items, PhantomData)
    }
}

impl<Id, T> FromIterator<T> for Table<Id, T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Vec::from_iter(items).into()
    }
}

impl<Id, T> Deref for Table<Id, T> {
    type Target = Vec<T>;

    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}

impl<Id, T> DerefMut for Table<Id, T> {
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.0
    }
}

impl<Id: Into<usize>, T> Index<Id> for Table<Id, T> {
    type Output = T;

    fn index(&self, id: Id) -> &T {
        &self.0[id.into()]
    }
}

impl<Id: Into<usize>, T> IndexMut<Id> for Table<Id, T> {
    fn index_mut(&mut self, id: Id) -> &mut T {
        &mut self.0[id.into()]
    }
}
