import { useMutation } from "@tanstack/react-query";
import { ChevronRight, CircleCheck, CircleX, LoaderCircle, Trash2 } from "lucide-react";
import { useState } from "react";
import type { NotificationTarget } from "../api/types";
import { CodeBlock } from "../text/CodeBlock";
import { InlineCode } from "../text/InlineCode";
import { Ago } from "../ui/Ago";
import { Badge } from "../ui/Badge";
import { Button, IconButton } from "../ui/Button";
import { Confirm } from "../ui/Confirm";
import { ErrorNote } from "../ui/Note";
import { KINDS, nameOf } from "./kinds";
import { changeTargets, testTarget } from "./targetsQuery";

function Standing({ target: { pending, last_error, last_sent_at } }: { target: NotificationTarget }) {
  if (pending) return <Badge tone="accent" icon={LoaderCircle} label="Sending" />;
  if (last_error) return <Badge tone="bad" icon={CircleX} label="Failing" />;
  if (!last_sent_at) return <Badge label="Not tried yet" />;
  const label = (
    <span>
      Delivered <Ago time={last_sent_at} />
    </span>
  );
  return <Badge tone="good" icon={CircleCheck} label={label} />;
}

function Secret({ secret }: { secret: string }) {
  return (
    <details className="fold">
      <summary>
        <ChevronRight className="chevron" />
        Signing secret
      </summary>
      <div className="stack tight to-copy">
        <CodeBlock code={secret} />
        <p className="muted small">
          <code>X-Planloop-Signature-256</code> is <code>sha256=</code> and then the HMAC-SHA256 of the body in hex,
          with this text as the key.
        </p>
      </div>
    </details>
  );
}

export function TargetRow({ target }: { target: NotificationTarget }) {
  const { id, kind, url, secret, last_error, last_error_at } = target;
  const test = useMutation({ mutationFn: () => testTarget(id) });
  const [removing, setRemoving] = useState(false);
  return (
    <li className="target" aria-label={nameOf(target)}>
      <div className="row">
        <div className="row wrap grow" role="status">
          <b>{KINDS[kind].label}</b>
          <Standing target={target} />
        </div>
        <Button busy={test.isPending} onClick={() => test.mutate()}>
          Test
        </Button>
        <IconButton label="Remove" icon={Trash2} onClick={() => setRemoving(true)} />
      </div>
      <code className="muted">{url}</code>
      {last_error && (
        <p className="mark tone-bad small">
          <InlineCode text={last_error} />{" "}
          {last_error_at && (
            <span className="muted">
              · <Ago time={last_error_at} />
            </span>
          )}
        </p>
      )}
      <ErrorNote error={test.error} />
      {secret && <Secret secret={secret} />}
      {removing && (
        <Confirm
          title="Remove this target?"
          text={`Nothing more is sent to ${nameOf(target)}.${secret ? " If you add it again, it gets a new secret." : ""}`}
          confirm="Remove"
          action={() => changeTargets((present) => present.filter((other) => other.id !== id))}
          onClose={() => setRemoving(false)}
        />
      )}
    </li>
  );
}
