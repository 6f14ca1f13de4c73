//! Ids that a format gives its rows, where they are not the rows' positions.

#[derive(Clone, Copy)]
struct Run {
    position: u64,
    id: u64,
    len: u64,
}

/// Without runs, each row's id is its position.
#[derive(Default)]
pub(crate) struct RowIds {
    by_position: Vec<Run>,
    by_id: Vec<Run>,
}

impl RowIds {
    /// Of runs in the rows' order, each as its first id and its length.
    pub(crate) fn new(runs: impl Iterator<Item = (u64, u64)>) -> Self {
        let mut end = 0;
        let by_position = Vec::from_iter(runs.map(|(id, len)| {
            end += len;
            Run { position: end - len, id, len }
        }));
        let mut by_id = by_position.clone();
        by_id.sort_unstable_by_key(|run| run.id);
        Self { by_position, by_id }
    }

    pub fn id(&self, position: u64) -> u64 {
        let before = self.by_position.partition_point(|run| run.position <= position);
        self.by_position[..before].last().map_or(position, |run| run.id + position - run.position)
    }

    pub(crate) fn position(&self, id: u64) -> Option<u64> {
        match self.by_id[..self.by_id.partition_point(|run| run.id <= id)].last() {
            Some(run) => (id - run.id < run.len).then(|| run.position + id - run.id),
            None => self.by_id.is_empty().then_some(id),
        }
    }
}
