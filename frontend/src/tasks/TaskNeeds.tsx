import type { Task } from "../api/types";
import { Markdown } from "../text/Markdown";
import { Button } from "../ui/Button";
import { ErrorNote, Note } from "../ui/Note";
import { ReplyForm } from "../ui/ReplyForm";
import { actOnTask, useTaskAction } from "./taskActions";

/** Why a task has stopped: its question with the means to answer, or its error. */
export function TaskNeeds({ task: { id, status, question, error } }: { task: Task }) {
  const act = useTaskAction(id);
  if (error) return <Note level={status === "failed" ? "error" : "info"} text={error} />;
  if (!question) return null;
  return (
    <div className="question stack tight" role="group" aria-label="Question">
      <Markdown text={question.text} />
      <div className="row wrap">
        {question.options.map((text, index) => (
          <Button
            key={index}
            busy={act.isPending && act.variables.text === text}
            onClick={() => act.mutate({ action: "answer", text })}
          >
            {text}
          </Button>
        ))}
      </div>
      <ErrorNote error={act.error} />
      {question.kind !== "drift" && (
        <ReplyForm
          place={`answer:${id}`}
          label="Your answer"
          placeholder={question.options.length > 0 ? "Or answer in your own words" : "Your answer"}
          submit="Answer"
          send={(text) => actOnTask(id, "answer", text)}
        />
      )}
    </div>
  );
}
