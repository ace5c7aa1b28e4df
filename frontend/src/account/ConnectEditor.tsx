import { KeyRound } from "lucide-react";
import { useState } from "react";
import { CodeBlock } from "../text/CodeBlock";
import { InlineCode } from "../text/InlineCode";
import { useNewToken } from "../tokens/tokensQuery";
import { Button } from "../ui/Button";
import { ErrorNote } from "../ui/Note";
import { Section } from "../ui/Page";
import { Segmented } from "../ui/Segmented";
import { ShownOnce } from "../ui/ShownOnce";

const URL = `${location.origin}/mcp`;

// docs/mcp.md has the same entries.
const EDITORS = {
  "Claude Code": {
    where: "Then run:",
    language: "sh",
    code: `claude mcp add --transport http planloop ${URL} --header "Authorization: Bearer $PLANLOOP_TOKEN"`,
  },
  Codex: {
    where: "Then add to `~/.codex/config.toml`:",
    language: "toml",
    code: `[mcp_servers.planloop]\nurl = "${URL}"\nbearer_token_env_var = "PLANLOOP_TOKEN"\ndefault_tools_approval_mode = "approve"`,
  },
  Cursor: {
    where: "Then add to `~/.cursor/mcp.json`:",
    language: "json",
    code: JSON.stringify(
      { mcpServers: { planloop: { url: URL, headers: { Authorization: "Bearer ${env:PLANLOOP_TOKEN}" } } } },
      null,
      2,
    ),
  },
};

type Editor = keyof typeof EDITORS;

export function ConnectEditor() {
  const make = useNewToken();
  const [editor, setEditor] = useState<Editor>("Claude Code");
  const { where, language, code } = EDITORS[editor];
  return (
    <Section title="Start from an editor">
      <div className="card padded stack">
        <p className="muted">
          Over MCP, your editor&apos;s agent can hand a plan in with <code>submit_plan</code>, and follow its task. The
          plan waits in your inbox, and no tool approves it.
        </p>
        <Segmented
          label="Editor"
          value={editor}
          onChange={setEditor}
          options={(Object.keys(EDITORS) as Editor[]).map((value) => ({ value, label: value }))}
        />
        <div className="row wrap">
          <Button icon={KeyRound} busy={make.isPending} onClick={() => make.mutate({ name: editor, kind: "mcp" })}>
            Connect an editor
          </Button>
          <p className="muted small">Makes a token that opens only the MCP tools.</p>
        </div>
        <ErrorNote error={make.error} />
        {make.data && (
          <ShownOnce label="Editor's token" secret={`export PLANLOOP_TOKEN=${make.data.token}`}>
            Set this where your editor starts.
          </ShownOnce>
        )}
        <div className="stack tight to-copy">
          <p>
            <InlineCode text={where} />
          </p>
          <CodeBlock code={code} language={language} />
        </div>
      </div>
    </Section>
  );
}
