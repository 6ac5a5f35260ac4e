//! The runtime's behaviour, on whichever back end `HIP_BACKEND` selects.

mod arrays;
mod backends;
mod copies;
mod devices;
mod graph_model;
mod launches;
mod memory;
mod modules;
mod ordering;
mod parking;
mod pools;
mod programs;
mod queues;
mod races;
mod replay;
mod sharing;
mod sparse;
mod support;
mod textures;
mod trace;
mod virtual_memory;
