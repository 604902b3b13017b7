//! `secondlook install review`, `install respond` and `install hook`.

mod files;
