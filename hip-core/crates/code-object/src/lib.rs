//! Reads offload bundles, ELF code objects and their metadata.
