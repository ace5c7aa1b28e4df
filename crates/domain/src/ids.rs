//! One type for each kind of id, so that they cannot be mixed up.

use uuid::Uuid;

macro_rules! ids {
    ($($name:ident),+) => {$(
        #[derive(
            Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord,
            serde::Serialize, serde::Deserialize, utoipa::ToSchema,
        )]
        #[serde(transparent)]
        pub struct $name(pub Uuid);

        impl $name {
            /// A new id. Later ids sort after earlier ones.
            pub fn generate() -> Self {
                Self(Uuid::now_v7())
            }

            /// The random end of the id, for names that people read.
            pub fn short(self) -> String {
                format!("{:08x}", self.0.as_u128() as u32)
            }
        }

        impl From<Uuid> for $name {
            fn from(id: Uuid) -> Self {
                Self(id)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }

        impl std::str::FromStr for $name {
            type Err = uuid::Error;

            fn from_str(text: &str) -> Result<Self, uuid::Error> {
                text.parse().map(Self)
            }
        }
    )+};
}

ids!(
    UserId,
    TokenId,
    ConversationId,
    SessionId,
    TaskId,
    RunId,
    QuestionId,
    JobId,
    AttachmentId,
    SteerId,
    IssueReadId,
    MentionId,
    TargetId,
    NotificationId
);
