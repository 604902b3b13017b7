//! Real package managers, with registries on this machine.
