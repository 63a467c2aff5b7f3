//! The stealth viewer.
