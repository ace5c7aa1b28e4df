import { useRef, useState } from "react";
import { useDraft } from "../ui/useDraft";
import { dropContents } from "./contents";
import { PER_MESSAGE } from "./limits";
import { pick, type Picked } from "./picked";

function parse(stored: string): Picked[] {
  try {
    return JSON.parse(stored) as Picked[];
  } catch {
    return [];
  }
}

/** The files of a message that is being written. Like its text, they outlive a reload. */
export function usePicked(place: string) {
  const [stored, store] = useDraft(`files:${place}`);
  const files = parse(stored);
  // Reading a file takes a moment, in which others may be added or removed.
  const latest = useRef(files);
  const [reading, setReading] = useState(0);
  const [refusals, setRefusals] = useState<string[]>([]);

  const change = (next: Picked[]) => {
    latest.current = next;
    store(next.length > 0 ? JSON.stringify(next) : "");
  };

  const addOne = async (file: File) => {
    const picked = await pick(file);
    if (latest.current.length >= PER_MESSAGE) {
      dropContents([picked]);
      throw new Error(`\`${file.name}\` was left out: a message takes ${PER_MESSAGE} files.`);
    }
    change([...latest.current, picked]);
  };

  const add = async (offered: File[]) => {
    setRefusals([]);
    setReading((batches) => batches + 1);
    for (const file of offered) {
      await addOne(file).catch((error: unknown) => setRefusals((others) => [...others, (error as Error).message]));
    }
    setReading((batches) => batches - 1);
  };

  return {
    files,
    refusals,
    isReading: reading > 0,
    add: (offered: File[]) => void add(offered),
    /** Takes back the files of a message that was refused. */
    restore: (returned: Picked[]) => change([...latest.current, ...returned]),
    remove: (file: Picked) => {
      change(latest.current.filter(({ key }) => key !== file.key));
      dropContents([file]);
      setRefusals([]);
    },
    /** For when a message has taken the files, and with them the care of their contents. */
    clear: () => {
      change([]);
      setRefusals([]);
    },
    dismissRefusals: () => setRefusals([]),
  };
}

export type Picking = ReturnType<typeof usePicked>;
