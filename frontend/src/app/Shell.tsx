import { Info } from "lucide-react";
import { useEffect } from "react";
import { LinkForgeBanner } from "../account/LinkForge";
import { useMe } from "../account/me";
import { UserChangedBanner } from "../account/UserChanged";
import { openOutbox } from "../chat/outbox";
import { InboxSignals } from "../notifications/InboxSignals";
import { InlineCode } from "../text/InlineCode";
import { Routes } from "./Routes";
import { Sidebar, TabBar } from "./Navigation";
import { useWide } from "./useWide";

export function Shell() {
  const { user, banner } = useMe();
  const wide = useWide();
  useEffect(() => openOutbox(user.id), [user.id]);
  return (
    <div className="shell">
      <a className="skip-link button" href="#main">
        Skip to content
      </a>
      <div className="banners">
        {banner && (
          <aside className="banner" aria-label="About this installation">
            <Info />
            <p>
              <InlineCode text={banner} />
            </p>
          </aside>
        )}
        <LinkForgeBanner />
        <UserChangedBanner />
      </div>
      {wide && <Sidebar />}
      <main id="main" tabIndex={-1}>
        <Routes />
      </main>
      {!wide && <TabBar />}
      <InboxSignals />
    </div>
  );
}
