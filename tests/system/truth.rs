//! What the API says of jobs, workers, changes and sessions is so, and what it holds can be found.

mod changes;
mod finding;
mod jobs;
mod resending;
mod signing_in;
mod workers;
