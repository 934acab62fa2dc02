// Table 2 on a service as weak as the paper's. It is a reproduction, and no guide to real gains.
(import 'conll_spa.jsonnet') + { model+: { service: (import '../services.libsonnet').paper } }
