import { useMutation } from "@tanstack/react-query";
import { Bell, BellOff } from "lucide-react";
import { useState } from "react";
import { useMe } from "../account/me";
import { Button } from "../ui/Button";
import { ErrorNote } from "../ui/Note";
import { isOn, turnOff, turnOn } from "./browser";

export function BrowserSwitch() {
  const { id } = useMe().user;
  const [on, setOn] = useState(() => isOn(id));
  const toggle = useMutation({
    mutationFn: async () => (on ? turnOff(id) : turnOn(id)),
    onSettled: () => setOn(isOn(id)),
  });
  return (
    <div className="card padded stack tight" role="group" aria-label="This browser">
      <div className="row">
        <div className="grow">
          <b>This browser</b>
          <p className="muted small">{on ? "It notifies" : "It can notify"} you while planloop is open in a tab.</p>
        </div>
        <Button icon={on ? BellOff : Bell} busy={toggle.isPending} onClick={() => toggle.mutate()}>
          {on ? "Turn off" : "Turn on"}
        </Button>
      </div>
      <ErrorNote error={toggle.error} />
    </div>
  );
}
