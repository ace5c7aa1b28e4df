import ReactMarkdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";
import { ExternalLink } from "../ui/ExternalLink";
import { CodeBlock } from "./CodeBlock";

// The text comes from models and repositories, so nothing in it may run or be fetched. Raw HTML stays text because no
// plug-in parses it; links and images are decided here, which is why addresses arrive unfiltered.
const components: Components = {
  a: ({ href = "", children }) => (
    <>
      <ExternalLink href={href}>{children}</ExternalLink>
      {!/^($|#|mailto:|https?:\/\/)/i.test(href) && ` (${href})`}
    </>
  ),
  img: ({ src, alt }) => <span className="muted">{`![${alt ?? ""}](${src ?? ""})`}</span>,
  input: ({ checked }) => <input type="checkbox" disabled checked={checked} aria-label={checked ? "Done" : "To do"} />,
  table: ({ children }) => (
    <div className="scroll-x" tabIndex={0}>
      <table>{children}</table>
    </div>
  ),
  pre: ({ node }) => {
    const code = node?.children[0];
    if (code?.type !== "element") return null;
    const text = code.children.map((child) => (child.type === "text" ? child.value : "")).join("");
    const language = /language-(\S+)/.exec(String(code.properties.className))?.[1];
    return <CodeBlock code={text.replace(/\n$/, "")} language={language} />;
  },
};

const plugins = [remarkGfm];
const unfiltered = (url: string) => url;

export default function MarkdownTree({ text }: { text: string }) {
  return (
    <ReactMarkdown components={components} remarkPlugins={plugins} urlTransform={unfiltered}>
      {text}
    </ReactMarkdown>
  );
}
