use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{ids::UserId, names::named};

named!(Role {
    /// Also sees the queues and the set-up checks, but no more of other users' work than a member does.
    Admin = "admin",
    Member = "member",
});

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct User {
    pub id: UserId,
    pub name: String,
    pub role: Role,
}
