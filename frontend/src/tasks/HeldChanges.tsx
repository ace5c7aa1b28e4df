import type { Task } from "../api/types";
import { Modal } from "../ui/Modal";
import TaskChanges from "./TaskChanges";

/** The diff that a question of scope is about. */
export default function HeldChanges({ task, onClose }: { task: Task; onClose: () => void }) {
  return (
    <Modal title="The held changes" size="large" onClose={onClose}>
      <div className="stack padded">
        <TaskChanges task={task} />
      </div>
    </Modal>
  );
}
