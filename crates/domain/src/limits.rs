//! The fixed limits that `docs/limits.md` states. Text is counted in characters unless the name says bytes.

pub const MESSAGE: usize = 100_000;
pub const CLIENT_ID: usize = 255;
pub const TITLE: usize = 200;
pub const SEARCH_WORDS: usize = 50;

pub const PLAN_BYTES: usize = 512 * 1024;
/// The same plan as JSON, with its escapes and links.
pub const PLAN_JSON_BYTES: usize = 16 * PLAN_BYTES;
pub const PLAN_STEPS: usize = 200;
pub const PLAN_FILES: usize = 2_000;
pub const PLAN_QUOTES: usize = 1_000;
pub const STEP_TEXT: usize = 10_000;
pub const VERIFY_COMMANDS: usize = 20;
pub const REVISIONS: i32 = 500;

pub const CHECKLIST_KEY: usize = 255;
pub const CHECKLIST_TITLE: usize = 1_000;

/// Larger files are neither read nor searched.
pub const FILE_BYTES: u64 = 10 * 1024 * 1024;
pub const TOOL_OUTPUT_BYTES: usize = 48 * 1024;
pub const CALLS_PER_REPLY: usize = 64;
pub const REPLY_BYTES: usize = 4 * 1024 * 1024;
pub const CHAT_ROUNDS: u32 = 60;
/// A turn ends once the same calls have had the same results this often.
pub const SAME_CALLS: usize = 4;

pub const PATCH_BYTES: usize = 20 * 1024 * 1024;
/// Of the text of a diff that is shown.
pub const DIFF_BYTES: usize = 1024 * 1024;
pub const RUN_LOG_BYTES: i64 = 2 * 1024 * 1024;
/// One model call of an outside agent.
pub const RELAYED_BYTES: usize = 32 * 1024 * 1024;
pub const REPAIRS: i32 = 5;
/// How often a run gets another runner with no checkpoint between, at once and however long that takes.
pub const RESTARTS: i32 = 3;
/// The new LFS content of one run.
pub const LFS_BYTES: usize = 100 * 1024 * 1024;
pub const SUBMODULES: usize = 100;
pub const CACHE_KEY_GLOBS: usize = 100;
/// Runs that reviews may start with no word from the task's owner.
pub const UNATTENDED_RUNS: i32 = 5;
/// The unanswered requests of one task, and their text together.
pub const OPEN_REQUESTS: usize = 100;
pub const OPEN_REQUEST_TEXT: usize = 4 * MESSAGE;

pub const ERROR_BYTES: usize = 2_000;

/// In base64, this stays within the 5 MB that Anthropic takes.
pub const IMAGE_BYTES: usize = 3_500_000;
pub const IMAGE_PIXELS_A_SIDE: usize = 8_000;
pub const TEXT_ATTACHMENT_BYTES: usize = 100_000;
pub const ATTACHMENTS_PER_MESSAGE: usize = 5;
/// Of one conversation. Every model call may carry all of its images.
pub const ATTACHMENTS: usize = 100;
pub const IMAGES: usize = 20;
pub const ATTACHED_BYTES: usize = 20_000_000;

pub const NOTIFICATION_TARGETS: usize = 5;
/// `commit_message` and `pull_title`.
pub const TEMPLATE_BYTES: usize = 2_000;

/// Viewers and reviewers of one conversation.
pub const MEMBERS: usize = 50;
/// Those that one user can make in the web app or over the API.
pub const TOKENS: usize = 100;
pub const TOKEN_NAME: usize = 100;
