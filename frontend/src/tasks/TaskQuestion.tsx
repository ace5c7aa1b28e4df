import { useMutation } from "@tanstack/react-query";
import { FileDiff, Pencil } from "lucide-react";
import { lazy, useState } from "react";
import { hasCode } from "../api/client";
import type { Question, Task } from "../api/types";
import { Markdown } from "../text/Markdown";
import { Button } from "../ui/Button";
import { Deferred } from "../ui/Deferred";
import { ErrorNote, Note } from "../ui/Note";
import { TextForm } from "../ui/TextForm";
import { actOnTask, isAboutVerify } from "./taskActions";
import { useAnswerDrafts } from "./useAnswerDrafts";
import { EditVerify } from "./VerifyCommands";

const HeldChanges = lazy(() => import("./HeldChanges"));

type OpenQuestion = Question & { id: string };

/** A question in an event of an earlier release has no id. The task is being fetched by then, and brings one. */
function openQuestion({ question, actions }: Task): OpenQuestion | null {
  return question?.id && actions.includes("answer") ? { ...question, id: question.id } : null;
}

interface FormProps {
  question: OpenQuestion;
  draft: string;
  onDraft: (text: string) => void;
  /** The answer that is on its way. */
  sending: string | undefined;
  onAnswer: (text: string) => void;
  /** For a question that other verify commands would answer. */
  onEditVerify?: () => void;
  onViewChanges: () => void;
}

function QuestionForm({ question, draft, onDraft, sending, onAnswer, onEditVerify, onViewChanges }: FormProps) {
  const { kind, text, options, free_text } = question;
  // Going on with a command that cannot start is seldom the best answer.
  const editingLeads = kind === "cannot_verify";
  const edit = onEditVerify && (
    <Button variant={editingLeads ? "primary" : "default"} icon={Pencil} onClick={onEditVerify}>
      Change the commands
    </Button>
  );
  return (
    <div className="question stack tight" role="group" aria-label="Question">
      <Markdown text={text} />
      <div className="row wrap">
        {editingLeads && edit}
        {options.map((option, index) => (
          <Button key={index} busy={sending === option} onClick={() => onAnswer(option)}>
            {option}
          </Button>
        ))}
        {!editingLeads && edit}
        {kind === "scope" && (
          <Button icon={FileDiff} onClick={onViewChanges}>
            See the changes
          </Button>
        )}
      </div>
      {free_text && (
        <TextForm
          label="Your answer"
          placeholder={options.length > 0 ? "Or answer in your own words" : "Your answer"}
          submit="Answer"
          text={draft}
          onChange={onDraft}
          onSend={onAnswer}
          busy={sending === draft.trim()}
        />
      )}
    </div>
  );
}

/** For someone who sees the task, and may not answer for it. */
function OthersQuestion({ task: { status, question, actions } }: { task: Task }) {
  if (status !== "waiting_input" || !question || actions.includes("answer")) return null;
  return (
    <div className="question stack tight" role="group" aria-label="Question">
      <Markdown text={question.text} />
      <p className="muted small">It waits for someone who may direct this task.</p>
    </div>
  );
}

function EarlierDraft({ text, onUse, onDelete }: { text: string; onUse?: () => void; onDelete: () => void }) {
  return (
    <div className="card earlier-draft stack tight" role="group" aria-label="Unsent answer">
      <p className="muted small">You wrote this for an earlier question, and it was not sent.</p>
      <blockquote className="verbatim">{text}</blockquote>
      <div className="row wrap">
        {onUse && <Button onClick={onUse}>Use for this question</Button>}
        <Button onClick={onDelete}>Delete</Button>
      </div>
    </div>
  );
}

/** A task's question. It stays mounted without one, since a refusal or a draft can outlast its question. */
export function TaskQuestion({ task }: { task: Task }) {
  const question = openQuestion(task);
  const [drafts, changeDrafts] = useAnswerDrafts(task.id);
  const [editing, setEditing] = useState(false);
  const [viewing, setViewing] = useState(false);
  const answer = useMutation({
    mutationFn: (reply: { questionId: string; text: string }) => actOnTask(task.id, { action: "answer", ...reply }),
    onSuccess: (_, { questionId }) => changeDrafts({ [questionId]: "" }),
  });

  const sending = answer.isPending ? answer.variables : undefined;
  const earlier = Object.entries(drafts).filter(([id]) => id !== question?.id && id !== sending?.questionId);
  const cameTooLate = hasCode(answer.error, "task_state");
  const canEdit = isAboutVerify(question) && task.actions.includes("verify");
  const reuse = (from: string, to: string) =>
    changeDrafts({ [from]: "", [to]: [drafts[to], drafts[from]].filter(Boolean).join("\n") });

  return (
    <>
      {!question && cameTooLate && (
        <Note level="error" text="Your answer was not taken: that question is no longer open.">
          <Button onClick={answer.reset}>Dismiss</Button>
        </Note>
      )}
      {question && !cameTooLate && <ErrorNote error={answer.error} />}
      {question && (
        <QuestionForm
          // A new form takes the focus away, so that keys meant for one question never answer the next.
          key={question.id}
          question={question}
          draft={drafts[question.id] ?? ""}
          onDraft={(text) => changeDrafts({ [question.id]: text })}
          sending={sending?.text}
          onAnswer={(text) => answer.mutate({ questionId: question.id, text })}
          onEditVerify={canEdit ? () => setEditing(true) : undefined}
          onViewChanges={() => setViewing(true)}
        />
      )}
      <OthersQuestion task={task} />
      {editing && <EditVerify task={task} onClose={() => setEditing(false)} />}
      {viewing && (
        <Deferred>
          <HeldChanges task={task} onClose={() => setViewing(false)} />
        </Deferred>
      )}
      {earlier.map(([id, text]) => (
        <EarlierDraft
          key={id}
          text={text}
          onUse={question?.free_text ? () => reuse(id, question.id) : undefined}
          onDelete={() => changeDrafts({ [id]: "" })}
        />
      ))}
    </>
  );
}
