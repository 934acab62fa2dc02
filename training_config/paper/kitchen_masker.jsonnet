// Table 3's classifier of books, DVDs and electronics, on kitchen goods.
local services = import '../services.libsonnet';

(import '../targets.libsonnet').kitchen_1000
+ (import 'reinforce.libsonnet')(services.blitzer, services.books, masker=true, open_vocabulary=true)
