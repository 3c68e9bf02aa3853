//! An alarm as a status gives it: its name, and what it means in words.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Notice {
    pub alarm: String,
    pub message: String,
}
