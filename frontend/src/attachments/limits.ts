// The server has the last word on all of these. They are repeated so that most refusals come as a file is picked.

export const IMAGE_BYTES = 3_500_000;
export const TEXT_BYTES = 100_000;
export const PER_MESSAGE = 5;

export const IMAGE_LIMIT = `${IMAGE_BYTES / 1e6} MB`;
export const TEXT_LIMIT = `${TEXT_BYTES / 1e3} kB`;

export const LIMITS = `Up to ${PER_MESSAGE} files: PNG, JPEG, GIF or WebP up to ${IMAGE_LIMIT}, text up to ${TEXT_LIMIT}.`;
