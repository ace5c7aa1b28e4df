import { useMutation } from "@tanstack/react-query";
import type { ComponentProps } from "react";
import type { Provider } from "../api/types";
import { Button } from "../ui/Button";
import { ErrorNote } from "../ui/Note";
import { leaveFor, type Trip } from "./providers";

interface Props extends ComponentProps<typeof Button> {
  provider: Provider;
  intent: Trip["intent"];
  /** The page to come back to, if not this one. */
  from?: string;
}

/** Sends the browser to a provider. */
export function ProviderButton({ provider, intent, from, ...rest }: Props) {
  const leave = useMutation({ mutationFn: () => leaveFor(provider, { intent, from: from ?? location.href }) });
  return (
    <>
      <Button {...rest} busy={leave.isPending} onClick={() => leave.mutate()} />
      <ErrorNote error={leave.error} />
    </>
  );
}
