import { useMutation, useQuery } from "@tanstack/react-query";
import { lazy, useEffect } from "react";
import { MeContext, meQuery } from "../account/me";
import { signIn, takeLinkCode } from "../account/signIn";
import { POLL_MS } from "../api/cache";
import { ApiError } from "../api/client";
import { Deferred } from "../ui/Deferred";
import { Loaded, Loading } from "../ui/Loaded";
import { Shell } from "./Shell";

const SignInPage = lazy(() => import("../account/SignInPage"));

export function App() {
  const me = useQuery({ ...meQuery, refetchInterval: ({ state }) => state.status === "error" && POLL_MS.calm });
  const { mutate: redeem, isPending: redeeming, error: linkError } = useMutation({ mutationFn: signIn });

  useEffect(() => {
    const redeemLink = () => {
      const code = takeLinkCode();
      if (code) redeem(code);
    };
    redeemLink();
    // A link pasted into a tab that shows the sign-in page changes the fragment alone, which loads nothing.
    addEventListener("hashchange", redeemLink);
    return () => removeEventListener("hashchange", redeemLink);
  }, [redeem]);

  if (redeeming || me.data === undefined) {
    return <main className="sign-in">{redeeming ? <Loading /> : <Loaded query={me}>{() => null}</Loaded>}</main>;
  }
  if (me.data instanceof ApiError) {
    return (
      <Deferred>
        <SignInPage refusal={me.data} linkError={linkError} />
      </Deferred>
    );
  }
  return (
    <MeContext value={me.data}>
      <Shell />
    </MeContext>
  );
}
