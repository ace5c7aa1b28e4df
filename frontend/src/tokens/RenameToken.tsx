import { refresh } from "../api/cache";
import { body, byId, http } from "../api/client";
import { RenameModal } from "../ui/RenameModal";

export function RenameToken({ id, present, onClose }: { id: string; present: string; onClose: () => void }) {
  const save = async (name: string) => {
    await body(http.PATCH("/api/v1/me/tokens/{id}", { ...byId(id), body: { name } }));
    await refresh("tokens");
  };
  return <RenameModal title={`Rename “${present}”`} label="Name" present={present} save={save} onClose={onClose} />;
}
