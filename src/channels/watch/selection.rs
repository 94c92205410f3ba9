//! A list's cursor. It holds an item's key, so that changes to the list don't move it to another.

/// An item that can be told from the others in its list.
pub trait Keyed {
    type Key: Clone + PartialEq;

    fn key(&self) -> &Self::Key;
}

pub struct Selection<T: Keyed>(Option<T::Key>);

impl<T: Keyed> Default for Selection<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Keyed> Selection<T> {
    /// The selected row. There is none once its item has gone.
    pub fn row(&self, items: &[T]) -> Option<usize> {
        items
            .iter()
            .position(|item| Some(item.key()) == self.0.as_ref())
    }

    pub fn item<'a>(&self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.row(items)?)
    }

    /// Moves by `rows`, or to the first row if there is no selected one.
    pub fn step(&mut self, items: &[T], rows: isize) {
        let row = self
            .row(items)
            .map_or(0, |row| row.saturating_add_signed(rows));
        self.0 = items
            .get(row)
            .or(items.last())
            .map(|item| item.key().clone());
    }
}
