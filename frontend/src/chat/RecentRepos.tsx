import { useQuery } from "@tanstack/react-query";
import { FolderGit2 } from "lucide-react";
import { body, http } from "../api/client";
import { Button } from "../ui/Button";

const SHOWN = 5;

export function useRecentRepos(): string[] {
  const { data } = useQuery({ queryKey: ["repos"], queryFn: () => body(http.GET("/api/v1/repos")) });
  return data?.items.map(({ repo }) => repo) ?? [];
}

export function RecentRepos({ onPick }: { onPick: (repo: string) => void }) {
  const repos = useRecentRepos().slice(0, SHOWN);
  if (repos.length === 0) return null;
  return (
    <div className="recent-repos" role="group" aria-label="Recent repositories">
      {repos.map((repo) => (
        <Button key={repo} className="chip" icon={FolderGit2} onClick={() => onPick(repo)}>
          {repo}
        </Button>
      ))}
    </div>
  );
}
