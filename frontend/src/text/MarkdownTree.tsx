import { memo, type ReactNode } from "react";
import ReactMarkdown, { type Components, type Options } from "react-markdown";
import remarkGfm from "remark-gfm";
import { ExternalLink } from "../ui/ExternalLink";
import { CodeBlock } from "./CodeBlock";

/** Whether the reader would lose the address: it is no link to follow, and not the link's own text. */
function isLost(href: string, text: ReactNode): boolean {
  if (/^($|#|https?:\/\/)/i.test(href)) return false;
  return typeof text !== "string" || (href !== text && href !== `mailto:${text}`);
}

// The text comes from models and repositories, so nothing in it may run or be fetched. Raw HTML stays text because no
// plug-in parses it; links and images are decided here, which is why addresses arrive unfiltered.
const components: Components = {
  a: ({ href = "", children }) => (
    <>
      <ExternalLink href={href}>{children}</ExternalLink>
      {isLost(href, children) && ` (${href})`}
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

// A single tilde means "about" or a range far more often than it strikes text out.
const plugins: Options["remarkPlugins"] = [[remarkGfm, { singleTilde: false }]];
const unfiltered = (url: string) => url;

export const MarkdownTree = memo(function MarkdownTree({ text }: { text: string }) {
  return (
    <ReactMarkdown components={components} remarkPlugins={plugins} urlTransform={unfiltered}>
      {text}
    </ReactMarkdown>
  );
});
