import type { components } from "./schema";

type Schemas = components["schemas"];

export type Agent = Schemas["Agent"];
export type Attachment = Schemas["Attachment"];
export type AuditEntry = Schemas["AuditEntry"];
export type BranchAction = Schemas["BranchAction"];
export type BranchState = Schemas["BranchState"];
export type Checklist = Schemas["Checklist"];
export type ChecksState = Schemas["ChecksState"];
export type Conformance = Schemas["Conformance"];
export type Conversation = Schemas["Conversation"];
export type Diagnosis = Schemas["Diagnosis"];
export type Evidence = Schemas["Evidence"];
export type FileAction = Schemas["FileAction"];
export type FileChange = Schemas["FileChange"];
export type InboxItem = Schemas["InboxItem"];
export type Invitation = Schemas["Invitation"];
export type JobRecord = Schemas["JobRecord"];
export type JobState = Schemas["JobState"];
export type LogChunk = Schemas["LogChunk"];
export type Me = Schemas["Me"];
export type Member = Schemas["Member"];
export type MemberRole = Schemas["MemberRole"];
export type MergeMethod = Schemas["MergeMethod"];
export type NamedCheck = Schemas["NamedCheck"];
export type NotificationTarget = Schemas["NotificationTarget"];
export type Outcomes = Schemas["Outcomes"];
export type Plan = Schemas["Plan"];
export type PlanDiff = Schemas["PlanDiff"];
export type Proof = Schemas["Proof"];
export type ProofState = Schemas["ProofState"];
export type ProvedCommand = Schemas["ProvedCommand"];
export type Provider = Schemas["Provider"];
export type Question = Schemas["Question"];
export type Queue = Schemas["Queue"];
export type QueueSample = Schemas["QueueSample"];
export type QueueStatus = Schemas["QueueStatus"];
export type Worker = Schemas["Worker"];
export type Revision = Schemas["Revision"];
export type Role = Schemas["Role"];
export type Run = Schemas["Run"];
export type Session = Schemas["Session"];
export type SessionAction = Schemas["SessionAction"];
export type SignInProvider = Schemas["SignInProvider"];
export type Step = Schemas["Step"];
export type StepRef = Schemas["StepRef"];
export type StepStatus = Schemas["StepStatus"];
export type Tally = Schemas["Tally"];
export type TargetKind = Schemas["TargetKind"];
/** Without its plan, which the app always asks to have left out. */
export type Task = Omit<Schemas["Task"], "plan_text">;
export type TaskAction = Schemas["TaskAction"];
export type TaskDiff = Schemas["TaskDiff"];
export type TaskStatus = Schemas["TaskStatus"];
export type Token = Schemas["Token"];
export type Usage = Schemas["Usage"];
export type UsageSummary = Schemas["UsageSummary"];
export type UserChange = Schemas["UserChange"];
export type UserRecord = Schemas["UserRecord"];
export type Waiting = Schemas["Waiting"];
export type WantedToken = Schemas["WantedToken"];
export type WarmCache = Schemas["WarmCache"];

type WithoutPlan<Event> = Event extends { task: unknown } ? Omit<Event, "task"> & { task: Task } : Event;

export type ThreadEvent = WithoutPlan<Schemas["Event"]>;
export type EventOf<Type extends ThreadEvent["type"]> = Extract<ThreadEvent, { type: Type }>;

/** What the server sends on a conversation's socket. */
export type Frame = ThreadEvent | Schemas["Frame"];
