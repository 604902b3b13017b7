// The messages that the server adds to LSP, as docs/editors.md describes them.
import { NotificationType, RequestType, type StaticFeature } from 'vscode-languageclient/node';

export interface Status {
  state: 'idle' | 'reviewing' | 'fixing' | 'working';
  tokens: number;
  costUsd: number | null;
}

export interface Preview {
  id: number;
  title: string;
  summary: string;
  files: { path: string; before: string | null; after: string | null }[];
}

export interface Question {
  id: number;
  question: string;
  options: string[];
  several: boolean;
  freeText: boolean;
}

export const status = new NotificationType<Status>('secondlook/status');
export const preview = new RequestType<Preview, { accepted: boolean }, void>('secondlook/preview');
export const withdraw = new NotificationType<{ id: number }>('secondlook/withdraw');
export const ask = new RequestType<Question, { answers: string[] }, void>('secondlook/ask');

export const feature: StaticFeature = {
  fillClientCapabilities(capabilities) {
    capabilities.experimental = { secondlook: { preview: true, ask: true, status: true, briefHover: true } };
  },
  initialize() {},
  getState: () => ({ kind: 'static' }),
  clear() {},
};
