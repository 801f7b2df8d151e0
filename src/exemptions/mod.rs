//! Matches exemptions and profiles to a request, and exemptions to the violations of its object.

mod candidate;
mod near_miss;
mod object;
mod profile;
mod request;

pub use candidate::{UsedExemption, matches_condition, matches_user};
pub use near_miss::explain_near_misses;
pub use object::{ObjectExemptions, list_writable_volumes};
pub use profile::{iter_candidate_profiles, select_profile};
pub use request::RequestExemptions;
