import { useMutation } from "@tanstack/react-query";
import { useEffect, useRef } from "react";
import { Loading } from "../ui/Loaded";
import logo from "../ui/logo.svg";
import { ErrorNote } from "../ui/Note";
import { ProviderButton } from "./ProviderButton";
import { arrive, wayBack, type Arrival } from "./providers";

/** Where a provider sends the browser back to. It is seen for long only if something went wrong. */
export function ArrivalPage({ arrival }: { arrival: Arrival }) {
  const { provider, trip } = arrival;
  const { mutate, error } = useMutation({ mutationFn: arrive });
  const sent = useRef(false);
  useEffect(() => {
    if (!sent.current) mutate(arrival);
    sent.current = true;
  }, [mutate, arrival]);

  const intent = trip?.intent ?? "sign-in";
  return (
    <main className="sign-in">
      <title>Sign in · planloop</title>
      {error ? (
        <div className="stack sign-in-box">
          <img src={logo} alt="" width={40} height={40} />
          <h1>{intent === "link" ? "The account was not linked" : "You were not signed in"}</h1>
          <ErrorNote error={error} />
          <ProviderButton variant="primary" provider={provider} intent={intent} from={wayBack(trip)}>
            Try again
          </ProviderButton>
          <a className="button" href={wayBack(trip)}>
            Go back
          </a>
        </div>
      ) : (
        <Loading />
      )}
    </main>
  );
}
