//! Gradients of array functions, compiled to vectorised programs.
