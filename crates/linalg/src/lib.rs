//! Fast dense linear algebra on plain slices.
