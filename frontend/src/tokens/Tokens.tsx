import type { Token } from "../api/types";
import { Loaded } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { EachSubject } from "../ui/Subject";
import { NewToken } from "./NewToken";
import { nameOf, TokenRow } from "./TokenRow";
import { useTokens } from "./tokensQuery";

function TokenList({ tokens }: { tokens: Token[] }) {
  if (tokens.length === 0) return null;
  return (
    <ul className="card list">
      <EachSubject always items={tokens} nameOf={nameOf}>
        {(token) => <TokenRow token={token} />}
      </EachSubject>
    </ul>
  );
}

export function Tokens() {
  const tokens = useTokens();
  return (
    <>
      <Section title="Tokens">
        <Loaded query={tokens}>{(all) => <TokenList tokens={all.filter(({ kind }) => kind !== "browser")} />}</Loaded>
        <NewToken />
      </Section>
      {tokens.data && (
        <Section title="Browser sessions">
          <TokenList tokens={tokens.data.filter(({ kind }) => kind === "browser")} />
        </Section>
      )}
    </>
  );
}
