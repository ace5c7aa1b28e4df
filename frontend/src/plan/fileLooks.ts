import { FileMinus, FilePen, FilePlus } from "lucide-react";
import type { FileAction } from "../api/types";
import type { Look } from "../ui/Badge";

export const FILE_LOOKS: Record<FileAction, Look> = {
  create: { label: "Create", tone: "good", icon: FilePlus },
  modify: { label: "Modify", tone: "warn", icon: FilePen },
  delete: { label: "Delete", tone: "bad", icon: FileMinus },
};
