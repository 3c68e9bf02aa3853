//! The type of all text that is kept from a file.

use std::rc::Rc;

/// Text from the file. It may hold any character, so escape it wherever it is shown.
pub type Name = Rc<str>;
