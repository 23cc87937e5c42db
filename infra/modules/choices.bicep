// What the parameters mean. These are functions so that a test can evaluate them without Azure.

func enforcedRules(switches object) array => map(filter(items(switches), rule => rule.value), rule => rule.key)

// An empty app setting may not reach the process, and the configuration's own list would then count.
@export()
func enforceSetting(switches object) string =>
  empty(enforcedRules(switches)) ? 'none' : join(enforcedRules(switches), ',')

// The refresh is a write of stale-pool-members, so alone it is granted nothing.
@export()
func grantedRoles(switches object, refresh bool) array =>
  concat(['read'], enforcedRules(switches), refresh && switches['stale-pool-members'] ? ['refresh'] : [])

@export()
func readingRoles(included object) array => map(enforcedRules(included), rule => 'read ${rule}')

@export()
func janitorConfig(config object, subscriptions array, groups array, endpoint string, refresh bool) object =>
  shallowMerge([
    config
    {
      azure: shallowMerge([
        config.?azure ?? {}
        { subscriptions: subscriptions, managementGroups: groups, endpoint: endpoint, refresh: refresh }
      ])
    }
  ])

@export()
func writesIn(enforceIn array, subscription string) bool =>
  empty(enforceIn) || contains(map(enforceIn, id => toLower(id)), toLower(subscription))
