import { useMutation } from "@tanstack/react-query";
import { Check, Play } from "lucide-react";
import type { ReactNode } from "react";
import { useMe } from "../account/me";
import { body, byId, http } from "../api/client";
import { Button } from "../ui/Button";
import { ErrorNote } from "../ui/Note";

interface Props {
  sessionId: string;
  /** The revision that the user is looking at. The server refuses any but the newest. */
  revision: number;
  /** More buttons for the same row. */
  children?: ReactNode;
}

export function ApproveButtons({ sessionId, revision, children }: Props) {
  const { auto_start } = useMe();
  const approve = useMutation({
    mutationFn: (start: boolean) =>
      body(http.POST("/api/v1/sessions/{id}/approve", { ...byId(sessionId), body: { revision, start } })),
  });
  const press = (start: boolean) => ({
    busy: approve.isPending && approve.variables === start,
    disabled: approve.isPending && approve.variables !== start,
    onClick: () => approve.mutate(start),
  });
  return (
    <div className="stack tight">
      <ErrorNote error={approve.error} />
      <div className="row wrap">
        <Button variant="primary" icon={Play} {...press(true)}>
          Approve and start
        </Button>
        {/* Where every approved plan starts at once, a plain "Approve" would promise a pause that does not come. */}
        {!auto_start && (
          <Button icon={Check} {...press(false)}>
            Approve
          </Button>
        )}
        {children}
      </div>
    </div>
  );
}
