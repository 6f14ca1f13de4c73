//! The sizes and codings that every kernel works on.

pub(in crate::vector::cpu) const ROWS: usize = 6;
pub(in crate::vector::cpu) const PANEL: usize = 64;
/// So many steps are summed in 16 bits, where a kernel does that.
pub(in crate::vector::cpu) const STRETCH: usize = 16;

/// Four dimensions of each centroid of a panel, each as its value plus the offset.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(in crate::vector::cpu) struct Step(pub [[u8; 4]; PANEL]);

#[repr(C, align(64))]
pub(in crate::vector::cpu) struct Products(pub [[i32; PANEL]; ROWS]);

impl Default for Products {
    fn default() -> Self {
        Self([[0; PANEL]; ROWS])
    }
}

/// How a vector's values become bytes.
#[derive(Clone, Copy)]
pub(in crate::vector::cpu) struct Coding {
    /// The largest whole number.
    pub levels: i8,
    /// Added to each, to make it unsigned.
    pub offset: u8,
    /// The most length that the whole numbers of half a stretch may have: the first two of each step, or the last two.
    pub reach: Option<f32>,
}

pub(in crate::vector::cpu) struct Codings {
    pub rows: Coding,
    pub centroids: Coding,
}
