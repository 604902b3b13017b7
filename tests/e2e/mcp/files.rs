//! Reading, listing, searching and editing files.
