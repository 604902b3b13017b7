//! Which definition a name stands for, and who uses a definition.
