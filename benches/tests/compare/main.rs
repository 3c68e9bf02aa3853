//! The schemes, their sizes beside the papers', and the program.

mod papers;
mod program;
mod schemes;
