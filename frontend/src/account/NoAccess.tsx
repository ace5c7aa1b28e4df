import { CloudOff, Link2, Lock } from "lucide-react";
import type { ReactNode } from "react";
import type { ApiError } from "../api/client";
import { InlineCode } from "../text/InlineCode";
import { Button } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { ProviderButton } from "./ProviderButton";

interface Props {
  refusal: ApiError;
  retry: () => unknown;
  /** What can still be done once the forge has said no. */
  children?: ReactNode;
}

/** Stands in for a conversation or a task that the forge keeps the user from. */
export function NoAccess({ refusal: { code, message }, retry, children }: Props) {
  if (code === "forge_not_linked") {
    const link = (
      <ProviderButton variant="primary" provider="forge" intent="link" icon={Link2}>
        Link your forge account
      </ProviderButton>
    );
    return (
      <Empty icon={Link2} title="Your forge account is not linked" action={link}>
        The forge decides who may see this. You come back here once it has said who you are.
      </Empty>
    );
  }
  const isUnknown = code === "access_unknown";
  return (
    <Empty
      icon={isUnknown ? CloudOff : Lock}
      title={isUnknown ? "Your access could not be checked" : "You have no access to this"}
      action={
        <>
          <Button onClick={() => void retry()}>Check again</Button>
          {!isUnknown && children}
        </>
      }
    >
      <InlineCode text={message} />
    </Empty>
  );
}
