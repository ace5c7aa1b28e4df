import type { Token } from "../api/types";
import { Loaded } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { NewToken } from "./NewToken";
import { TokenRow } from "./TokenRow";
import { useTokens } from "./tokensQuery";

function TokenList({ tokens }: { tokens: Token[] }) {
  if (tokens.length === 0) return null;
  return (
    <ul className="card list">
      {tokens.map((token) => (
        <TokenRow key={token.id} token={token} />
      ))}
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
