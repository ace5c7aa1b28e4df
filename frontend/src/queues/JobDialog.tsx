import { useQuery } from "@tanstack/react-query";
import { POLL_MS } from "../api/cache";
import { body, byId, http } from "../api/client";
import { Loaded } from "../ui/Loaded";
import { Modal } from "../ui/Modal";
import { JobRow } from "./JobRow";

/** One job, which the list's filters or its length may hide. */
export function JobDialog({ id, onClose }: { id: string; onClose: () => void }) {
  const job = useQuery({
    queryKey: ["admin", "job", id],
    queryFn: () => body(http.GET("/api/v1/admin/jobs/{id}", byId(id))),
    refetchInterval: POLL_MS.live,
  });
  return (
    <Modal title="Job" onClose={onClose}>
      <Loaded query={job}>
        {(record) => (
          <ul>
            <JobRow key={id} job={record} open />
          </ul>
        )}
      </Loaded>
    </Modal>
  );
}
