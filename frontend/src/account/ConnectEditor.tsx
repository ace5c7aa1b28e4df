import { useState } from "react";
import { CodeBlock } from "../text/CodeBlock";
import { InlineCode } from "../text/InlineCode";
import { Section } from "../ui/Page";
import { Segmented } from "../ui/Segmented";
import { useMe } from "./me";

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
  const { user } = useMe();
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
        <div className="stack tight to-copy">
          <p>
            Set <code>PLANLOOP_TOKEN</code> to an access token of yours; <code>planloop token create {user.name}</code>{" "}
            on the server makes one. <InlineCode text={where} />
          </p>
          <CodeBlock code={code} language={language} />
          <p className="muted small">
            The token also opens the HTTP API, where it can approve and merge as you. An agent that runs commands can
            read it.
          </p>
        </div>
      </div>
    </Section>
  );
}
